foreach name : ['ring', 'values', 'history', 'sampler', 'experiments', 'memory', 'markers', 'shifts',
                'stalls', 'faults', 'pace', 'ranking', 'recording', 'results', 'endurance']
  test('unit_' + name, executable('test_' + name, 'test_' + name + '.c', dependencies: support),
    env: test_env, protocol: 'tap', suite: 'unit')
endforeach
