standin_cuda = shared_library('cuda',
  'cuda_calls.c', 'cuda_contexts.c', 'cuda_memory.c', 'cuda_streams.c', 'cuda_traced.c',
  soversion: '1', gnu_symbol_visibility: 'hidden', c_args: test_args,
  include_directories: root, dependencies: [system, cuda_headers])
standin_nvml = shared_library('nvidia-ml', 'nvml.c',
  soversion: '1', gnu_symbol_visibility: 'hidden', c_args: test_args, include_directories: root)
standins = [standin_cuda, standin_nvml]
standin_folder = meson.current_build_dir()
standin_cupti = shared_library('cupti', 'cupti.c',
  soversion: '13', gnu_symbol_visibility: 'hidden', c_args: test_args, include_directories: root,
  dependencies: system)
standins += [standin_cupti, executable('traced', 'traced.c', link_with: standin_cupti,
  c_args: test_args, include_directories: root, dependencies: [system, cuda_headers])]
foreach name : ['constructor', 'plugin']
  standins += shared_library(name, name + '.c', link_with: standin_cupti,
    c_args: test_args, include_directories: root)
endforeach
