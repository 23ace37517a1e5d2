# The models and drivers, for host tests. Kbuild compiles the same files into the module.
lab_sources = run_command(
  'find', 'models', 'drivers', '-name', '*.c',
  check: true,
).stdout().split()
lab_includes = include_directories('..')
lab_dep = declare_dependency(
  link_with: static_library('lab', lab_sources, include_directories: lab_includes),
  include_directories: lab_includes,
)
