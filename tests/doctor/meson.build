findings = static_library('findings', 'findings.c', 'traced_rig.c', dependencies: support)

foreach name : ['advice', 'batches', 'commands', 'formats', 'compare', 'jax_downloads', 'pastes',
                'places', 'rules', 'timelines', 'trace', 'scenarios', 'shared_gpu', 'steps',
                'windows_of_records']
  test('doctor_' + name,
    executable('test_' + name, 'test_' + name + '.c', link_with: findings, dependencies: support),
    env: test_env, protocol: 'tap', depends: bwscope, suite: 'doctor')
endforeach
