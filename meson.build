project('bwscope', 'c',
  version: '1.0.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-DBWSCOPE_VERSION="@0@"'.format(meson.project_version()),
  language: 'c')

# For the product's sources; tests are built without them.
strict = cc.get_supported_arguments(
  '-Wpedantic', '-Wconversion', '-Wshadow', '-Wformat=2', '-Wcast-qual', '-Wwrite-strings',
  '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wundef', '-Wvla',
  '-Wno-format-nonliteral', '-Wno-missing-field-initializers', '-Wno-overlength-strings')
# clang warns at every NAN, which glibc defines as a float.
if cc.get_id() == 'gcc'
  strict += '-Wdouble-promotion'
endif
if get_option('strict')
  strict += '-Werror'
endif

static = get_option('standalone')
system = [dependency('threads'), cc.find_library('m'), cc.find_library('dl', required: false)]
jansson = dependency('jansson', static: static)
inih = dependency('inih', static: static)
terminal = [dependency('ncursesw', static: static, include_type: 'system'),
            dependency('termkey', static: static)]
if static
  # termkey's pkg-config file does not name it.
  terminal += dependency('unibilium', static: true)
endif

# Only the toolkit's headers and compiler are used: dependency('cuda') would link its runtime.
fs = import('fs')
python = find_program('python3')
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', '/opt/cuda/bin/nvcc',
  meson.project_source_root() / '.toolkit/nvidia/cu13/bin/nvcc', required: false)
if not nvcc.found()
  error('nvcc is missing: install the CUDA Toolkit, or run scripts/setup')
endif
# nvcc finds its toolkit only when called by its real path, and may be a script that calls the real
# one. A dry run says where that is.
nvcc_path = run_command('readlink', '-f', nvcc.full_path(), check: true).stdout().strip()
dry_run = run_command(nvcc_path, '--dryrun', '-E', '-x', 'cu', '/dev/null', check: false).stderr()
toolkit = fs.parent(dry_run.contains('_HERE_=') ? dry_run.split('_HERE_=')[1].split('\n')[0]
                                                : fs.parent(nvcc_path))
cuda_headers = declare_dependency(
  compile_args: toolkit == '/usr' ? [] : ['-isystem', toolkit / 'include'])

root = include_directories('.')
embed = [python, files('scripts/embed.py'), '@OUTPUT@']

subdir('scenarios')
subdir('themes')
subdir('samples')
subdir('engine')
subdir('tui')
subdir('cli')
subdir('tests')
