screen_support = static_library('screen_support', 'explorer.c', 'terminal.c',
  dependencies: [support, tui, vterm])
screen_env = test_env
screen_env.set('BWSCOPE_STANDINS', meson.project_build_root() / 'tests/driver/standin')

foreach name : ['layout', 'live', 'files', 'themes', 'storm', 'terminals', 'mishaps']
  test('screen/' + name,
    executable('screen_' + name, name + '.c', link_with: screen_support,
      dependencies: [support, cli, vterm, cc.find_library('util', required: false)]),
    env: screen_env, protocol: 'tap', suite: 'screen', depends: [bwscope, get_variable('standins', [])])
endforeach
