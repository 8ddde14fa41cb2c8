# Writes answers.json: what R's cluster and class packages give on small generated data.
# Run it from the repository's root:  Rscript tests/reference/make_answers.R

library(class)
library(cluster)
library(jsonlite)

EPOCHS <- 5

# Overlapping Gaussians in random order, drawn again until no two pairs are equally far apart.
blobs <- function(n, d, n_classes, spread, seed) {
  set.seed(seed)
  repeat {
    y <- sample(rep_len(seq_len(n_classes), n))
    centres <- matrix(rnorm(n_classes * d, sd = spread), n_classes)
    X <- round(centres[y, ] + rnorm(n * d), 7)
    tied <- function(metric) anyDuplicated(round(as.vector(dist(X, metric)), 10)) > 0
    if (!tied("euclidean") && !tied("manhattan")) return(list(X = X, y = y))
  }
}

# The original BUILD and SWAP. R's objectives are means, and ours are sums.
pam_answers <- function(X, metric) {
  lapply(c("1" = 1, "3" = 3, "7" = 7), function(k) {
    fit <- pam(X, k, metric = metric, variant = "original")
    costs <- fit$objective * nrow(X)
    list(medoids = I(fit$id.med - 1), cost = costs[["swap"]], build_cost = costs[["build"]])
  })
}

# The LVQ functions draw their rows with `sample`. This copy of one takes the rows in turn.
in_order <- function(train) {
  in_turn <- function(n, size, replace) rep_len(seq_len(n), size)
  environment(train) <- list2env(list(sample = in_turn), parent = environment(train))
  train
}

# Each method starts from the first two rows of each class.
lvq_answers <- function(X, y) {
  rows <- unlist(lapply(split(seq_along(y), y), head, 2), use.names = FALSE)
  start <- list(x = X[rows, ], cl = factor(y)[rows])
  answer <- function(train, ...) {
    list(..., prototypes = in_order(train)(X, factor(y), start, niter = EPOCHS * nrow(X), ...)$x)
  }
  list(start = rows - 1, epochs = EPOCHS, methods = list(
    lvq1 = answer(lvq1, alpha = 0.1),
    olvq1 = answer(olvq1, alpha = 0.3),
    lvq2.1 = answer(lvq2, alpha = 0.05, win = 0.3),
    lvq3 = answer(lvq3, alpha = 0.05, win = 0.25, epsilon = 0.2)
  ))
}

answers <- function(data) {
  pam <- lapply(c(euclidean = "euclidean", manhattan = "manhattan"), function(metric) pam_answers(data$X, metric))
  list(X = data$X, y = data$y - 1, pam = pam, lvq = lvq_answers(data$X, data$y))
}

datasets <- list(
  plane = blobs(120, 2, 4, spread = 2, seed = 1),
  middle = blobs(90, 9, 3, spread = 0.7, seed = 2),
  wide = blobs(45, 35, 2, spread = 0.3, seed = 3)
)
version_of <- function(package) as.character(packageVersion(package))
meta <- list(R = R.version.string, cluster = version_of("cluster"), class = version_of("class"))
write_json(
  list(meta = meta, datasets = lapply(datasets, answers)),
  "tests/reference/answers.json", auto_unbox = TRUE, digits = NA
)
