tui_sources = files(
)
tui = declare_dependency(dependencies: [engine, terminal],
  link_with: static_library('tui', tui_sources, themes, c_args: strict, dependencies: [engine, terminal]))
