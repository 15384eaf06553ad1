# Fits the panel with fixest, from the file to clustered errors, and prints the seconds and the answer as JSON.
suppressMessages({library(arrow); library(fixest); library(jsonlite)})
setFixest_nthreads(parallel::detectCores())
path <- commandArgs(trailingOnly = TRUE)[1]
seconds <- system.time({
  panel <- read_parquet(path)
  fit <- feols(y ~ x1 + x2 + x3 | person + firm, panel, cluster = ~person, fixef.rm = "none", notes = FALSE)
  table <- coeftable(fit)
})[["elapsed"]]
cat(toJSON(list(seconds = unbox(seconds), terms = rownames(table), estimates = table[, 1], errors = table[, 2]), digits = NA))
