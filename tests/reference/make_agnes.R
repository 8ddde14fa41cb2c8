# Writes agnes.json: what R's cluster::agnes gives on the data of answers.json.
# Run it from the repository's root:  Rscript tests/reference/make_agnes.R

library(cluster)
library(jsonlite)

METHODS <- c("single", "complete", "average", "weighted", "ward")

answers <- function(data) {
  sapply(METHODS, simplify = FALSE, function(method) {
    fit <- agnes(data$X, method = method)
    list(heights = sort(fit$height), coefficient = fit$ac, five = cutree(as.hclust(fit), 5) - 1)
  })
}

datasets <- fromJSON("tests/reference/answers.json")$datasets
write_json(lapply(datasets, answers), "tests/reference/agnes.json", auto_unbox = TRUE, digits = NA)
