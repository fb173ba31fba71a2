support = declare_dependency(
  link_with: static_library('support', 'checks.c', 'rig.c', windows ? [] : 'run.c',
    c_args: test_args, dependencies: [engine, cmocka]),
  compile_args: test_args,
  dependencies: [engine, cmocka])
