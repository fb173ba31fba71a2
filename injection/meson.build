# It is loaded into other people's programs, so it needs nothing but the C library, exports one
# function, and is never unloaded under its thread.
injection_library = shared_module('injection',
  'area.c', 'budget.c', 'calls.c', 'cupti_open.c', 'deputy.c', 'driver_log.c', 'graph_leak.c',
  'hand_overs.c', 'injection.c', 'interpose.c', 'native_stack.c', 'python_lines.c',
  'python_stack.c', 'records.c', 'samples.c', 'switching.c',
  c_args: strict,
  link_args: ['-Wl,-z,nodelete', '-s'],
  gnu_symbol_visibility: 'hidden',
  include_directories: root,
  dependencies: [dependency('threads'), cc.find_library('dl', required: false)])
injection = custom_target('embedded_injection.c', input: injection_library,
  output: 'embedded_injection.c', command: [embed, 'embedded_injection', '@INPUT@'])
