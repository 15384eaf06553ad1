# Writes the tests' table, and the answers of lm, sandwich and fixest for it.
# Run it in this folder: Rscript answers.R
library(sandwich)
library(fixest)
set.seed(1)
n <- 150
pick <- function(prefix, k) paste0(prefix, sample(k, n, TRUE))
d <- data.frame(x = round(rnorm(n), 2), z = round(runif(n, 90, 110), 1), w = round(runif(n, 0.2, 3), 2),
                g = pick("g", 3), h = pick("h", 4), city = pick("c", 9), firm = pick("f", 40))
d$h[d$g == "g2" & d$h == "h3"] <- "h1" # An empty cell.
d$country <- paste0("k", (as.integer(factor(d$city)) - 1) %/% 3)
d$size <- as.integer(factor(d$city))^2 / 10
d$twice <- 2 * d$x
d$y <- round(d$x - 0.1 * d$z + sqrt(d$size) + (d$g == "g2") + rnorm(n) * (1 + abs(d$x)), 2)
write.csv(d, "table.csv", row.names = FALSE, quote = FALSE)

words <- function(x) paste0("[", paste(sprintf('"%s"', x), collapse = ", "), "]")
numbers <- function(x) paste0("[", paste(ifelse(is.na(x), "null", sprintf("%.12g", x)), collapse = ","), "]")
# A case for each kind of errors, without weights and with them. Answer gives the wanted lists.
cases <- function(answer, terms, effects = NULL, intercept = TRUE, clusters = "firm") {
  out <- NULL
  for (weights in c("", "w")) for (kind in c("iid", "hc1", clusters)) {
    cluster <- if (kind %in% clusters) kind else ""
    formula <- paste("y ~", paste(c(if (!intercept) "0", terms), collapse = " + "))
    if (length(effects)) formula <- paste(formula, "|", paste(effects, collapse = " + "))
    want <- answer(as.formula(formula), if (weights != "") d$w, kind)
    out <- c(out, sprintf('"%s": {"terms": %s, "effects": %s, "intercept": %s, "weights": "%s", "covariance": "%s", "cluster": "%s", "want": {%s}}',
                          trimws(paste(formula, kind, weights)), words(terms), words(effects), tolower(intercept), weights,
                          if (cluster == "") kind else "cluster", cluster,
                          paste(sprintf('"%s": %s', names(want), sapply(want, numbers)), collapse = ", ")))
  }
  out
}
save <- function(path, ...) writeLines(c("{", paste(c(...), collapse = ",\n"), "}"), path)
wald <- function(b, v, df) {
  f <- if (qr(v, tol = 1e-10)$rank < length(b)) NA else drop(b %*% solve(v, b)) / length(b)
  c(f, pf(f, length(b), df, lower.tail = FALSE))
}

flat <- function(formula, wanted, kind) {
  environment(formula) <- environment()
  m <- lm(terms(formula, keep.order = TRUE), d, weights = wanted)
  s <- summary(m)
  b <- coef(m)
  v <- switch(kind, iid = vcov(m, complete = FALSE), hc1 = vcovHC(m, "HC1"), vcovCL(m, d[[kind]], "HC1"))
  df <- if (kind %in% names(d)) length(unique(d[[kind]])) - 1 else m$df.residual
  error <- sqrt(diag(v))[names(b)]
  tested <- setdiff(rownames(v), "(Intercept)")
  list(estimate = b, error = error, p = 2 * pt(-abs(b / error), df), lower = b - qt(0.975, df) * error, upper = b + qt(0.975, df) * error,
       df = m$df.residual, sigma = s$sigma, r2 = c(s$r.squared, s$adj.r.squared), f = wald(b[tested], v[tested, tested, drop = FALSE], df))
}
save("lm.json",
     cases(flat, c("x", "z", "g"), clusters = c("firm", "g")),
     cases(flat, c("x", "twice", "z"), clusters = "g"),
     cases(flat, c("z", "g", "x"), intercept = FALSE),
     cases(flat, c("g", "h", "g:h")),
     cases(flat, c("x", "g", "x:g")),
     cases(flat, c("country", "size", "city", "x")),
     cases(flat, c("x", "city", "country")))

absorbed <- function(formula, wanted, kind) {
  m <- feols(formula, d, weights = wanted, fixef.rm = "none", fixef.tol = 1e-11, notes = FALSE,
             vcov = if (kind %in% names(d)) reformulate(kind) else kind)
  names <- colnames(model.matrix(formula(m, "linear"), d))[-1]
  interval <- confint(m)
  list(estimate = coef(m)[names], error = se(m)[names], p = pvalue(m)[names], lower = interval[names, 1], upper = interval[names, 2],
       df = n - m$nparams, sigma = sqrt(m$sigma2), r2 = r2(m, c("r2", "ar2")), within = r2(m, c("wr2", "war2")),
       f = wald(coef(m), vcov(m), degrees_freedom(m, "t")), residuals = head(resid(m), 4))
}
save("fixest.json",
     cases(absorbed, c("x", "z"), "firm", clusters = c("firm", "city")),
     cases(absorbed, c("x", "size", "g", "x:g"), c("city", "firm"), clusters = "firm"),
     cases(absorbed, c("x", "country"), c("g", "firm", "city"), clusters = c("country", "g")),
     cases(absorbed, "x", c("city", "country"), clusters = c("country", "city")))
