"""Answers one request from oracle.rs with scikit-learn or XGBoost: JSON in, JSON out."""

import json
import sys

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier


def tfidf(texts, fitted, max_features):
    vectorizer = TfidfVectorizer(
        ngram_range=(1, 2), stop_words="english", strip_accents="unicode", max_features=max_features
    ).fit(texts[:fitted])
    rows = vectorizer.transform(texts).toarray().tolist()
    return {"terms": vectorizer.get_feature_names_out().tolist(), "rows": rows}


def scores(model, train, labels, test):
    return model.fit(train, labels).predict_proba(test)[:, 1].tolist()


def linear(rows, labels):
    rows = csr_matrix(rows)
    logistic = LogisticRegression(class_weight="balanced", solver="newton-cholesky", tol=1e-10)
    words = rows[:, :-1]
    margins = [
        SGDClassifier(random_state=seed).fit(words, labels).decision_function(words)
        for seed in range(10)
    ]
    return {
        "nb": scores(MultinomialNB(alpha=0.1), rows, labels, rows),
        "lr": scores(logistic, rows, labels, rows),
        "sgd": np.mean(margins, axis=0).tolist(),
    }


def forests(train, labels, test, trees):
    models = {
        "rf": lambda seed: RandomForestClassifier(
            trees, class_weight="balanced", random_state=seed
        ),
        "et": lambda seed: ExtraTreesClassifier(trees, class_weight="balanced", random_state=seed),
    }
    return {
        name: [scores(model(seed), train, labels, test) for seed in range(2)]
        for name, model in models.items()
    }


def trees(rows, labels, weights, probes):
    tree = DecisionTreeClassifier().fit(rows, labels, sample_weight=weights)
    boosted = XGBClassifier(n_estimators=20, max_depth=3, n_jobs=1)
    boosted.fit(np.array(rows), labels, sample_weight=weights)
    return {
        "dt": tree.predict_proba(rows)[:, 1].tolist(),
        "xgb": boosted.predict_proba(np.array(probes))[:, 1].tolist(),
    }


json.dump(globals()[sys.argv[1]](**json.load(sys.stdin)), sys.stdout)
