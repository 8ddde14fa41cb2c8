# Writes indices.json: R's silhouettes and Dunn indices for the labelled data in answers.json.
# Run it from the repository's root:  Rscript tests/reference/make_indices.R

library(cluster)
library(jsonlite)

indices <- function(data, metric) {
  distances <- dist(data$X, metric)
  D <- as.matrix(distances)
  together <- outer(data$y, data$y, "==")
  list(silhouettes = silhouette(data$y + 1, distances)[, "sil_width"], dunn = min(D[!together]) / max(D[together]))
}

metrics <- c(euclidean = "euclidean", manhattan = "manhattan", chebyshev = "maximum")
datasets <- fromJSON("tests/reference/answers.json")$datasets
write_json(
  lapply(datasets, function(data) lapply(metrics, function(metric) indices(data, metric))),
  "tests/reference/indices.json", auto_unbox = TRUE, digits = NA
)
