names = ['values', 'history', 'sampler', 'experiments', 'memory', 'markers', 'shifts', 'stalls',
         'faults', 'pace', 'results', 'system']
if not windows
  names += ['ring', 'ranking', 'recording', 'endurance']
endif
foreach name : names
  test('unit_' + name, executable('test_' + name, 'test_' + name + '.c', dependencies: support),
    env: test_env, protocol: 'tap', suite: 'unit')
endforeach
of_injection = {'record_budget': 'budget.c'} + (windows ? {} : {'hand_overs': 'hand_overs.c'})
foreach name, source : of_injection
  test('unit_' + name,
    executable('test_' + name, 'test_' + name + '.c', '../../injection' / source,
      dependencies: support),
    env: test_env, protocol: 'tap', suite: 'unit')
endforeach
