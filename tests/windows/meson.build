standin = '..' / 'driver' / 'standin'
libraries = {
  'nvcuda': files(standin / 'cuda_calls.c', standin / 'cuda_contexts.c', standin / 'cuda_memory.c',
                  standin / 'cuda_streams.c'),
  'nvml': files(standin / 'nvml.c'),
  'pdh': files('standin_pdh.c'),
  'cfgmgr32': files('standin_cfgmgr32.c'),
}
standins = []
foreach name, sources : libraries
  standins += shared_module(name, sources, name_prefix: '', c_args: test_args,
    include_directories: root, dependencies: [cuda_headers, cc.find_library('winpthread', static: true)])
endforeach

# Wine's console knows no escape sequences, so this copy of the program has a console on pipes.
piped = executable('piped', '../../cli/main.c', 'standin_console.c', c_args: test_args, dependencies: cli)

foreach name : ['commands', 'machine', 'console']
  test('windows_' + name, python, args: files('test_' + name + '.py'), is_parallel: false,
    env: {'BUILD': meson.project_build_root()}, protocol: 'tap', suite: 'windows',
    depends: [bwscope, piped, standins])
endforeach
