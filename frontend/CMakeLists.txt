add_library(tileblas_frontend STATIC
  cpu_library/cpu_blas.cpp
  cpu_library/cpu_kernel.cpp
  cpu_library/loaded_objects.cpp
  machine/device_selection.cpp
  machine/local_rank.cpp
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
  telemetry/telemetry.cpp
  telemetry/trace.cpp
  telemetry/traced_device.cpp)
target_link_libraries(tileblas_frontend PUBLIC tileblas_runtime)
