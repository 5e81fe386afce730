# SPDX-License-Identifier: GPL-2.0
# Parca: one profile for each interval. Its default endpoints are those of Go programs.
object_storage:
  bucket:
    type: FILESYSTEM
    config:
      directory: ./data

scrape_configs:
  - job_name: ibsprof
    scrape_interval: 30s
    scrape_timeout: 45s
    static_configs:
      - targets: ["127.0.0.1:9427"]
    profiling_config:
      pprof_config:
        ibs:
          enabled: true
          path: /debug/pprof/ibs
          delta: true
        block: {enabled: false}
        goroutine: {enabled: false}
        memory: {enabled: false}
        mutex: {enabled: false}
        process_cpu: {enabled: false}
