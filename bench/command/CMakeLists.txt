add_executable(hotpath-command main.c screen.c text.c
    runs/export.c runs/join.c runs/run.c
    report/figures.c report/main.c report/page.c report/page_runs.c report/plot.c report/series.c
    explain/causes.c explain/chrome.c explain/main.c explain/words.c)
hotpath_own_target(hotpath-command)
set_target_properties(hotpath-command PROPERTIES OUTPUT_NAME hotpath)
target_include_directories(hotpath-command PRIVATE .)
target_link_libraries(hotpath-command PRIVATE console hotpath::diag m)
