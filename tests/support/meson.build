support = declare_dependency(
  link_with: static_library('support', 'rig.c', 'run.c',
    c_args: test_args, dependencies: [engine, cmocka]),
  compile_args: test_args,
  dependencies: [engine, cmocka])
