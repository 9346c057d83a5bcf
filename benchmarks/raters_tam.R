# Called by raters_speed.py: Rscript raters_tam.R RATINGS.csv FORMULA OUTPUT_PREFIX
suppressMessages(library(TAM))
arguments <- commandArgs(trailingOnly = TRUE)
ratings <- read.csv(arguments[1])
seconds <- c()
while (length(seconds) < 10 && sum(seconds) < 3) {
  seconds <- c(seconds, system.time(
    fit <- tam.mml.mfr(data.frame(score = ratings$level), facets = ratings["rater"], pid = ratings$essay,
                       formulaA = as.formula(arguments[2]), verbose = FALSE)
  )[["elapsed"]])
}
raters <- subset(fit$xsi.facets, facet == "rater")
spread <- sqrt(fit$variance[1, 1])
save <- function(values, name) writeLines(format(values, digits = 10), paste0(arguments[3], name))
save(min(seconds), "seconds")
save(raters$xsi[order(raters$parameter)] / spread, "severity")
save(fit$person$EAP[order(fit$person$pid)] / spread, "theta")
