screen_support = static_library('screen_support', 'explorer.c', 'terminal.c',
  dependencies: [support, tui, vterm])

foreach name : ['layout', 'live', 'guidance', 'ranking', 'stalls', 'trace', 'trace_job', 'files', 'themes', 'storm',
  'terminals', 'mishaps']
  test('screen_' + name,
    executable('test_' + name, 'test_' + name + '.c', link_with: screen_support,
      dependencies: [support, cli, vterm, cc.find_library('util', required: false)]),
    env: test_env, protocol: 'tap', suite: 'screen', depends: [bwscope, standins])
endforeach
