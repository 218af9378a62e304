# R: a logistic regression, grouped means, and a clustering from a full table of distances.
set.seed(1)
n <- 150000
data <- data.frame(matrix(rnorm(n * 8), n), group = sample(500, n, replace = TRUE))
data$y <- rbinom(n, 1, plogis(data$X1 - data$X2 / 2))
print(coef(glm(y ~ . - group, binomial, data)))
print(summary(tapply(data$X3, data$group, mean)))
print(table(cutree(hclust(dist(data[1:3000, 1:8])), 5)))
