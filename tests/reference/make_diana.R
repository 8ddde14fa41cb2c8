# Writes diana.json: what R's cluster::diana gives on the data of answers.json, and on whole numbers, which tie.
# Run it from the repository's root:  Rscript tests/reference/make_diana.R

library(cluster)
library(jsonlite)

answers <- function(X, metric) {
  fit <- diana(X, metric = metric)
  list(merges = fit$merge, heights = sort(fit$height), coefficient = fit$dc)
}

datasets <- fromJSON("tests/reference/answers.json")$datasets
both <- function(data) lapply(c(euclidean = "euclidean", manhattan = "manhattan"), function(m) answers(data$X, m))
set.seed(4)
whole <- matrix(sample(0:7, 80 * 3, replace = TRUE), 80)
write_json(
  list(datasets = lapply(datasets, both), whole = c(list(X = whole), answers(whole, "manhattan"))),
  "tests/reference/diana.json", auto_unbox = TRUE, digits = NA
)
