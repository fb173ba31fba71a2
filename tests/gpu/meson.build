test('real', executable('real', 'real.c', dependencies: support),
  suite: 'gpu', protocol: 'tap', env: test_env, depends: bwscope, is_parallel: false)
