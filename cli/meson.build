cli_sources = files(
  'command_line.c',
  'command_table.c',
  'commands/bandwidthtest.c',
  'commands/compare.c',
  'commands/doctor.c',
  'commands/events.c',
  'commands/explore.c',
  'commands/host.c',
  'commands/latency.c',
  'commands/load.c',
  'commands/measure.c',
  'commands/overlap.c',
  'commands/peers.c',
  'commands/record.c',
  'commands/sizes.c',
  'commands/stalls.c',
  'headless.c',
  'help.c',
  'option_table.c',
  'options.c',
  'print/csv.c',
  'print/diagnosis_data.c',
  'print/diagnosis_text.c',
  'print/output.c',
  'print/prometheus.c',
  'print/ranking.c',
  'print/rates.c',
  'print/table.c',
  'print/trace.c',
)
if has_trace
  cli_sources += files(
    'commands/trace.c',
    'trace/job.c',
    'trace/leader.c',
    'trace/own_files.c',
    'trace/relay.c',
    'trace/witness.c',
  )
else
  cli_sources += files('commands/no_trace.c')
endif
cli = declare_dependency(dependencies: tui,
  link_with: static_library('cli', cli_sources, c_args: strict, dependencies: tui))

bwscope = executable('bwscope', 'main.c', c_args: strict, dependencies: cli, install: true)

if windows
  subdir_done()
endif
manual = executable('manual', 'manual/completions.c', 'manual/main.c', 'manual/man_page.c',
  c_args: strict, dependencies: cli)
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
