cli_sources = files(
  'bandwidth_test.c',
  'compare.c',
  'doctor.c',
  'explore.c',
  'headless.c',
  'help.c',
  'load.c',
  'measure.c',
  'options.c',
  'output.c',
  'prometheus.c',
  'tables.c',
  'timing.c',
  'watchdog.c',
)
cli = declare_dependency(dependencies: tui,
  link_with: static_library('cli', cli_sources, c_args: strict, dependencies: tui))

bwscope = executable('bwscope', 'main.c', c_args: strict, dependencies: cli, install: true)

manual = executable('manual', 'manual.c', c_args: strict, dependencies: cli)
share = get_option('datadir')
manuals = []
foreach kind, file : {
  'man': ['bwscope.1', get_option('mandir') / 'man1'],
  'bash': ['bwscope.bash', share / 'bash-completion/completions'],
  'zsh': ['_bwscope', share / 'zsh/site-functions'],
  'fish': ['bwscope.fish', share / 'fish/vendor_completions.d'],
}
  manuals += custom_target(file[0], output: file[0], command: [manual, kind], capture: true,
    install: true, install_dir: file[1])
endforeach
