# What is installed beside the command and the shared library.
install_subdir(meson.project_source_root() / 'include/pmuscope', install_dir: get_option('includedir'))

documents = get_option('datadir') / 'doc/pmuscope'
install_subdir(meson.project_source_root() / 'docs', install_dir: documents)
install_subdir(meson.project_source_root() / 'examples', install_dir: documents)
install_data(meson.project_source_root() / 'LICENSE', install_dir: documents)

custom_target('static-library',
  input: [libpmuscope, internal],
  output: 'libpmuscope.a',
  command: [find_program('static-library.sh'), '@INPUT@', '@OUTPUT@', cc.cmd_array()],
  install: true,
  install_dir: get_option('libdir'))

# The loader does not search a prefix of the user's own choosing.
run_path = get_option('prefix') == '/usr' ? [] : ['-Wl,-rpath,${libdir}']
import('pkgconfig').generate(
  name: 'pmuscope',
  description: 'Counters, counter time and markers on perf_event_open',
  libraries: ['-L${libdir}', run_path, '-lpmuscope'],
  libraries_private: ['-pthread', '-lm', '-ljansson'])

# The commands, without their main function, tell this program their options.
command_objects = []
foreach source : command_sources
  if source != 'cli/main.c'
    command_objects += command.extract_objects(source)
  endif
endforeach
meson.add_install_script(
  executable('describe-commands', 'describe_commands.c', 'manual.c', 'completion.c',
    objects: command_objects,
    c_args: strict,
    include_directories: include_directories('../cli'),
    dependencies: command_deps),
  get_option('mandir') / 'man1', get_option('datadir') / 'bash-completion/completions',
  files('completion.sh'))
