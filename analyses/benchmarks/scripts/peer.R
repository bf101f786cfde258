# Rscript peer.R TABLE FITTER FORMULA: prints the best time of some fits, and then the fitted values.
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[1], stringsAsFactors = TRUE)
formula <- as.formula(arguments[3])
fitter <- switch(arguments[2], lmer = lme4::lmer, bam = mgcv::bam)

seconds <- c()
while (length(seconds) < 2 || (length(seconds) < 10 && sum(seconds) < 5)) {
  seconds <- c(seconds, system.time(model <- fitter(formula, data = table))[["elapsed"]])
}
cat(min(seconds), head(fitted(model), 1000), sep = "\n")
