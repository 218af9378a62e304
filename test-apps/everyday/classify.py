"""scikit-learn: boosted trees on OpenMP threads, a forest on Python's threads, and a projection by BLAS."""

from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

features, labels = make_classification(100000, 40, n_informative=10, random_state=1)
boosted = HistGradientBoostingClassifier(max_iter=5, random_state=1).fit(features, labels)
forest = RandomForestClassifier(8, max_samples=3000, n_jobs=2, random_state=1).fit(features, labels)
print(boosted.score(features, labels), forest.score(features, labels))
print(PCA(3, random_state=1).fit(features).explained_variance_.round(6))
