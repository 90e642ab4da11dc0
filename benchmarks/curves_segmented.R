# R's segmented on data sets of its own and of R's. Run by benchmarks/curves_segmented.py.
suppressMessages(library(segmented))
folder <- commandArgs(TRUE)[1]
data(plant, stagnant, globTempAnom)
cases <- list(
  plant = with(plant, data.frame(x = time, y, group)),
  airquality = with(na.omit(airquality), data.frame(x = Temp, y = Ozone, Wind, Solar.R)),
  mtcars = with(mtcars, data.frame(x = hp, y = mpg, wt, am)),
  CO2 = with(CO2, data.frame(x = conc, y = uptake, Type = paste(Type), Treatment = paste(Treatment))),
  ChickWeight = with(ChickWeight, data.frame(x = Time, y = weight, Diet = paste("diet", Diet))),
  iris = with(iris, data.frame(x = Petal.Length, y = Sepal.Length, Sepal.Width, Species)),
  swiss = with(swiss, data.frame(x = Education, y = Fertility, Catholic, Agriculture)),
  stagnant = stagnant,
  globTempAnom = with(globTempAnom, data.frame(x = Year, y = Anomaly))
)
rows <- NULL
for (name in names(cases)) {
  points <- cases[[name]]
  write.csv(points, file.path(folder, paste0(name, ".csv")), row.names = FALSE)
  line <- lm(reformulate(setdiff(names(points), "y"), "y"), points)
  for (kinks in 1:3) {
    set.seed(0)
    seconds <- system.time(
      fit <- try(suppressWarnings(segmented(line, ~x, npsi = kinks)), silent = TRUE)
    )[["user.self"]]
    if (!inherits(fit, "segmented") || NROW(fit$psi) != kinks) next
    terms <- summary(fit)$coefficients
    terms <- terms[!grepl("^(\\(Intercept\\)|x|U\\d+\\.x|psi\\d+\\.x)$", rownames(terms)), 1:2, drop = FALSE]
    found <- rbind(fit$psi[, 2:3, drop = FALSE], slope(fit, digits = 12)$x[, 1:2], terms)
    rows <- rbind(rows, data.frame(
      data = name, pieces = kinks + 1, sse = sum(resid(fit)^2), seconds,
      term = rownames(found), estimate = found[, 1], error = found[, 2]
    ))
  }
}
write.csv(rows, file.path(folder, "segmented.csv"), row.names = FALSE)
