add_library(tileblas_frontend STATIC
  cpu_library/binding.cpp
  cpu_library/cpu_kernel.cpp
  cpu_library/cpu_solver.cpp
  cpu_library/search.cpp
  loader/glibc.cpp
  loader/loaded_object.cpp
  loader/loader.cpp
  machine/device_selection.cpp
  machine/host_memory.cpp
  machine/local_rank.cpp
  machine/process_cores.cpp
  machine/programs_cublas.cpp
  offload/offloader.cpp
  process/lifecycle.cpp
  process/process.cpp
  routing/advisor.cpp
  routing/cost_model.cpp
  routing/router.cpp
  settings/live_settings.cpp
  settings/settings.cpp
  telemetry/files.cpp
  telemetry/report.cpp
  telemetry/run_counts.cpp
  telemetry/telemetry.cpp
  telemetry/trace.cpp
  telemetry/traced_device.cpp)
target_link_libraries(tileblas_frontend PUBLIC tileblas_runtime)
