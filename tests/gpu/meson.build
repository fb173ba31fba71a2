test('gpu_real', executable('test_real', 'test_real.c', dependencies: support),
  suite: 'gpu', protocol: 'tap', env: test_env, depends: bwscope, is_parallel: false)
