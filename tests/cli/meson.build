foreach name : ['usage', 'formats', 'config', 'record', 'sample', 'trace_files', 'promises', 'bandwidthtest',
                'toolkit', 'events']
  test('cli_' + name, executable('test_' + name, 'test_' + name + '.c', dependencies: support),
    env: test_env, protocol: 'tap', depends: bwscope, suite: 'cli')
endforeach

foreach name : ['docs', 'manuals']
  test('cli_' + name, executable('test_' + name, 'test_' + name + '.c', dependencies: [support, cli]),
    env: test_env, protocol: 'tap', depends: [bwscope, manuals], suite: 'cli')
endforeach
