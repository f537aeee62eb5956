# Usage: fit TABLE METHOD ITERATIONS SEED, or simulate GRAPH VARIABLES ROWS TYPE. Both print CSV.
suppressMessages(library(BDgraph))
arguments <- commandArgs(trailingOnly = TRUE)
write_rows <- function(rows) write.table(rows, sep = ",", row.names = FALSE, col.names = FALSE)

if (arguments[1] == "simulate") {
  set.seed(1)
  variable_count <- as.integer(arguments[3])
  invisible(capture.output(simulation <- bdgraph.sim(
    p = variable_count, graph = arguments[2], n = as.integer(arguments[4]), type = arguments[5],
    prob = if (arguments[2] == "cluster") 0.2 else 3 / variable_count
  )))
  write_rows(rbind(unclass(simulation$G), simulation$data))
} else {
  table <- as.matrix(read.csv(arguments[2], header = FALSE))
  method <- arguments[3]
  set.seed(as.integer(arguments[5]))
  options <- list(iter = as.integer(arguments[4]), cores = 1, verbose = FALSE)
  # The expected degree is near that of the simulations, which suits them better than the default of 0.2.
  options$g.prior <- min(0.2, 4 / ncol(table))
  seconds <- system.time(invisible(capture.output(fit <- if (method == "gcgm") {
    do.call(bdgraph, c(list(table, method = "gcgm"), options))
  } else {
    do.call(method, c(list(scale(bdgraph.npn(table))), options))
  })))
  write_rows(rbind(seconds[["user.self"]] + seconds[["sys.self"]], plinks(fit, round = 10)))
}
