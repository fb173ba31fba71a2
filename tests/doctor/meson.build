findings = static_library('findings', 'findings.c', dependencies: support)

foreach name : ['test_commands', 'test_compare', 'test_pastes', 'test_rules', 'test_scenarios']
  test('doctor_' + name,
    executable(name, name + '.c', link_with: findings, dependencies: support),
    env: test_env, protocol: 'tap', depends: bwscope, suite: 'doctor')
endforeach
