cmocka = dependency('cmocka', required: get_option('tests'))
vterm = windows ? cmocka : dependency('vterm', required: get_option('tests'))
if not cmocka.found() or not vterm.found() or not (has_trace or windows)
  subdir_done()
endif

add_test_setup('default', is_default: true, timeout_multiplier: 10,
  exe_wrapper: windows ? [] : find_program('support/tap'))
test_args = ['-Wno-missing-field-initializers', '-Wno-unused-parameter']
test_env = environment({
  'BWSCOPE': bwscope.full_path(),
  'BWSCOPE_SOURCE': meson.project_source_root(),
  'CMOCKA_MESSAGE_OUTPUT': 'TAP',
  'XDG_CONFIG_HOME': '/nonexistent',
})

subdir('support')
subdir('unit')
if windows
  subdir('windows')
  subdir_done()
endif
subdir('driver')
subdir('screen')
subdir('cli')
subdir('doctor')
subdir('gpu')
