subdir('standin')
test_env.set('BWSCOPE_STANDINS', standin_folder)

fixture = static_library('fixture', 'fixture.c', dependencies: support)
foreach name : ['bytes', 'sysfs', 'numa', 'machine', 'device', 'device_faults', 'binary',
                'binary_faults', 'load_child', 'workers', 'trace', 'trace_harm']
  test('driver_' + name,
    executable('test_' + name, 'test_' + name + '.c', link_with: fixture,
      dependencies: [support, cli, cuda_headers]),
    env: test_env, protocol: 'tap', suite: 'driver', depends: [bwscope, standins])
endforeach

test('driver_nvml_header',
  executable('test_nvml_header', 'test_nvml_header.c', dependencies: [support, cuda_headers]),
  env: test_env, protocol: 'tap', suite: 'driver')

test('driver_cupti_header',
  executable('test_cupti_header', 'test_cupti_header.c', dependencies: [support, cuda_headers]),
  env: test_env, protocol: 'tap', suite: 'driver')
