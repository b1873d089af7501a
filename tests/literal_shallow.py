"""The shallow methods as their papers define them: dense rows x rows matrices and plain loops.

Nothing here imports lrda. The speed benchmark times these forms too.
"""

import numpy as np
from scipy import linalg
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances_argmin


def unit_rows(X):
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def one_nn(Z_source, y, Z_target):
    return y[pairwise_distances_argmin(Z_target, Z_source)]


def pca_axes(X, k):
    return np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[2][:k].T


def same_label(labels):
    """The matrix that replaces each row by the mean of the rows with its label."""
    same = labels[:, None] == labels
    return same / same.sum(axis=1)


def mean_difference(in_source, in_target):
    """The MMD matrix between two sets of rows, or 0 if either is empty."""
    if not (in_source.any() and in_target.any()):
        return 0
    e = np.concatenate([in_source / in_source.sum(), in_target / -in_target.sum()])
    return np.outer(e, e)


def mmd_matrices(y, pseudo, n_target):
    """The marginal matrix times the number of classes, the conditional and the repulsive one."""
    classes = np.unique(y)
    marginal = len(classes) * mean_difference(np.ones(len(y)), np.ones(n_target))
    if pseudo is None:
        return marginal, 0, lambda: 0
    conditional = sum(mean_difference(y == c, pseudo == c) for c in classes)
    return (
        marginal,
        conditional,
        lambda: sum(
            mean_difference(y == c, pseudo != c) + mean_difference(y != c, pseudo == c)
            for c in classes
        ),
    )


def knn_mask(Z, k):
    """Which rows are among the k + 1 nearest of each other, themselves included."""
    mask = np.zeros((len(Z), len(Z)), dtype=bool)
    np.put_along_axis(mask, cdist(Z, Z).argsort(axis=1)[:, : k + 1], True, axis=1)
    return mask | mask.T


def propagated(Z, labels, alpha, k=10):
    W = np.exp(-cdist(Z, Z, "sqeuclidean") / 2) * knn_mask(Z, k)
    np.fill_diagonal(W, 0)
    return np.linalg.solve(np.diag(W.sum(axis=1)) - alpha * W, np.eye(labels.max() + 1)[labels])


def joint(method, Xs, y, Xt, k, ridge, n_passes=10, kernel=False, scaling="unit"):
    """TCA, JDA, CDDA, DGA-DA or DICE. Returns the target's embedding and its labels."""
    X, ns = np.vstack([Xs, Xt]), len(Xs)
    X = X @ X.T if kernel else X
    total = X.T @ (np.eye(len(X)) - 1 / len(X)) @ X
    pseudo = None
    for _ in range(1 if method == "tca" else n_passes):
        marginal, conditional, repulsive = mmd_matrices(y, pseudo, len(Xt))
        M = marginal + conditional - (repulsive() if method in ("cdda", "dga-da") else 0)
        M /= np.linalg.norm(M)
        if method == "dice":
            # Before there are pseudo-labels, each target row is a class of its own.
            groups = np.append(y, y.max() + 1 + (np.arange(len(Xt)) if pseudo is None else pseudo))
            clustering = np.eye(len(X)) - same_label(groups)
            M += clustering / np.linalg.norm(clustering)
        N = X.T @ M @ X + ridge * np.eye(X.shape[1])
        A = linalg.eigh(total, N + total, subset_by_index=[len(N) - k, len(N) - 1])[1]
        metric = {"unit": np.eye(len(N)), "objective": N, "whiten": total}[scaling]
        Z = unit_rows(X @ (A / np.sqrt(np.abs(np.sum(A * (metric @ A), axis=0)))))
        pseudo = one_nn(Z[:ns], y, Z[ns:])
        if method == "dga-da":
            pseudo = propagated(Z, np.append(y, pseudo), 0.9)[ns:].argmax(axis=1)
    return Z[ns:], pseudo


def jgsa(Xs, y, Xt, k, coupling=1.0, mu=1.0, beta=0.1, n_passes=10):
    ns, eye = len(Xs), np.eye(Xs.shape[1])
    within = Xs.T @ (np.eye(ns) - same_label(y)) @ Xs
    between = Xs.T @ (same_label(y) - 1 / ns) @ Xs
    target_scatter = Xt.T @ (np.eye(len(Xt)) - 1 / len(Xt)) @ Xt
    gain = linalg.block_diag(beta * between, mu * target_scatter)
    fixed = np.block(
        [
            [beta * within + coupling * eye, -coupling * eye],
            [-coupling * eye, (coupling + mu) * eye],
        ]
    )
    X = linalg.block_diag(Xs, Xt)
    pseudo = one_nn(Xs, y, Xt)
    for _ in range(n_passes):
        marginal, conditional, _ = mmd_matrices(y, pseudo, len(Xt))
        loss = fixed + X.T @ ((marginal + conditional) / np.linalg.norm(marginal)) @ X
        W = linalg.eigh(gain, loss, subset_by_index=[len(gain) - k, len(gain) - 1])[1]
        Z = X @ (W / np.linalg.norm(W, axis=0))
        pseudo = one_nn(Z[:ns], y, Z[ns:])
    return Z[ns:], pseudo


def geodesic_kernel(Ps, Pt):
    """The integral of the projectors along the geodesic, by Gauss-Legendre quadrature."""
    tangent = (Pt - Ps @ (Ps.T @ Pt)) @ np.linalg.inv(Ps.T @ Pt)
    U, tangents, Vt = np.linalg.svd(tangent, full_matrices=False)
    G = 0
    for node, weight in zip(*np.polynomial.legendre.leggauss(20), strict=True):
        angles = np.arctan(tangents) * (node + 1) / 2
        basis = Ps @ Vt.T * np.cos(angles) + U * np.sin(angles)
        G = G + weight / 2 * basis @ basis.T
    return G


def sa(Xs, Xt, k):
    Ps, Pt = pca_axes(Xs, k), pca_axes(Xt, k)
    M = np.linalg.lstsq(Ps, Pt)[0]
    return (Xs - Xs.mean(axis=0)) @ Ps @ M, (Xt - Xt.mean(axis=0)) @ Pt


def coral(Xs, Xt, ridge):
    Cs, Ct = (np.cov(X.T) + ridge * np.eye(X.shape[1]) for X in (Xs, Xt))
    A = np.linalg.inv(linalg.sqrtm(Cs)) @ linalg.sqrtm(Ct)
    return (Xs - Xs.mean(axis=0)) @ A + Xt.mean(axis=0)


def dip_value(Xs, Xt, W, width, penalty):
    Z = np.vstack([Xs, Xt]) @ W
    K = np.exp(-cdist(Z, Z, "sqeuclidean") / width)
    M = mean_difference(np.ones(len(Xs)), np.ones(len(Xt)))
    return np.trace(K @ M) + np.trace(W.T @ penalty @ W)


def ati(Xs, y, Xt, threshold, step=0.66, n_rounds=4, tol=0.01):
    """The mapped source."""
    assigned, residuals = None, []
    for _ in range(n_rounds):
        means = np.array([Xs[y == c].mean(axis=0) for c in np.unique(y)])
        distances = cdist(Xt, means)
        outlier_cost = distances.min() + threshold * np.ptp(distances)
        options = np.column_stack([distances, np.full(len(Xt), outlier_cost)])
        previous, assigned = assigned, options.argmin(axis=1)
        if np.array_equal(previous, assigned):
            break
        kept = assigned < len(means)
        starts, ends = means[assigned[kept]], Xt[kept]
        W = np.eye(Xs.shape[1]) + np.linalg.lstsq(starts, ends - starts, rcond=1e-8)[0]
        residuals.append(np.sum((starts @ W - ends) ** 2))
        if len(residuals) > 1 and (residuals[-2] - residuals[-1]) / residuals[0] < tol:
            break
        Xs = (1 - step) * Xs + step * Xs @ W
    return Xs


def otgl_value(plan, D, y, entropy, eta):
    groups = sum(np.linalg.norm(plan[y == c], axis=0).sum() for c in np.unique(y))
    return np.sum(plan * D) + entropy * np.sum(plan * np.log(plan)) + eta * groups


def otgl_plan(D, y, entropy, eta):
    """Many small conditional gradient steps, each with Sinkhorn's scaling written out."""
    plan = np.full(D.shape, 1 / D.size)
    for _ in range(100):
        norms = np.array([np.linalg.norm(plan[y == c], axis=0) for c in np.unique(y)])
        best = np.exp(-(D + eta * plan / norms[y]) / entropy)
        for _ in range(30):
            best /= best.sum(axis=1, keepdims=True) * D.shape[0]
            best /= best.sum(axis=0) * D.shape[1]
        plan += 0.5 * (best - plan)
    return plan


def soft_svm(X, P, cost):
    """Scores of the squared-hinge SVM for soft labels, by L-BFGS."""
    X = np.column_stack([X, np.ones(len(X))])

    def objective(w):
        W = w.reshape(X.shape[1], -1)
        low, high = np.maximum(1 - X @ W, 0), np.maximum(1 + X @ W, 0)
        value = w @ w / 2 + cost * np.sum(P * low**2 + (1 - P) * high**2)
        return value, (W + 2 * cost * X.T @ ((1 - P) * high - P * low)).ravel()

    start = np.zeros(X.shape[1] * P.shape[1])
    w = minimize(objective, start, jac=True, method="L-BFGS-B", tol=1e-14).x
    return X @ w.reshape(X.shape[1], -1)


def jdot(Xs, y, Xt, alpha, cost, n_passes=10):
    """The target's scores."""
    import ot

    D, Y, loss = cdist(Xs, Xt, "sqeuclidean"), np.eye(y.max() + 1)[y], 0
    for _ in range(n_passes):
        plan = ot.emd(ot.unif(len(Xs)), ot.unif(len(Xt)), alpha * D / D.max() + loss)
        scores = soft_svm(Xt, len(Xt) * plan.T @ Y, cost)
        loss = np.sum(np.maximum(1 - (2 * Y - 1)[:, None] * scores, 0) ** 2, axis=2)
    return scores


def meda(Xs, y, Xt, k, share_of, n_passes=10):
    """The target's scores. `share_of(Zs, Zt, pseudo)` gives μ from the GFK features."""
    values, vectors = np.linalg.eigh(geodesic_kernel(pca_axes(Xs, k), pca_axes(Xt, k)))
    embedded, ns = np.vstack([Xs, Xt]) @ vectors * np.sqrt(np.maximum(values, 0)), len(Xs)
    Z, eye = unit_rows(embedded), np.eye(len(embedded))
    K = np.exp(-cdist(Z, Z, "sqeuclidean") / 2)
    W = np.maximum(Z @ Z.T, 0) * knn_mask(Z, 10)
    L = eye - W / np.sqrt(np.outer(W.sum(axis=1), W.sum(axis=1)))
    E = np.diag(np.arange(len(Z)) < ns)
    Y = np.eye(y.max() + 1)[np.append(y, np.zeros(len(Xt), dtype=int))]
    pseudo = one_nn(Z[:ns], y, Z[ns:])
    for _ in range(n_passes):
        mu = share_of(embedded[:ns], embedded[ns:], pseudo)
        marginal, conditional, _ = mmd_matrices(y, pseudo, len(Xt))
        M = (1 - mu) * marginal + mu * conditional
        F = K @ np.linalg.solve((E + 10 * M / np.linalg.norm(M) + L) @ K + 0.1 * eye, E @ Y)
        pseudo = F[ns:].argmax(axis=1)
    return F[ns:]


def spl(Xs, y, Xt, n_principal, k):
    """The target's scores."""
    X, ns, classes = np.vstack([Xs, Xt]), len(Xs), np.unique(y)
    X = unit_rows(X @ pca_axes(X, n_principal))
    labels = np.append(y, np.full(len(Xt), -1))
    for t in range(1, 12):
        W = 1.0 * ((labels[:, None] == labels) & (labels >= 0))
        D = np.diag(W.sum(axis=1))
        P = linalg.eigh(X.T @ D @ X, X.T @ (D - W) @ X + np.eye(n_principal))[1][:, -k:]
        Zs, Zt = np.split(unit_rows(X @ P - (X @ P).mean(axis=0)), [ns])
        prototypes = unit_rows(np.array([Zs[y == c].mean(axis=0) for c in classes]))
        centres = prototypes.copy()
        for _ in range(30):
            members = cdist(Zt, centres).argmin(axis=1)
            for c in np.unique(members):
                centres[c] = Zt[members == c].mean(axis=0)
        weights = [np.exp(-cdist(Zt, points)) for points in (prototypes, unit_rows(centres))]
        scores = np.maximum(*(w / w.sum(axis=1, keepdims=True) for w in weights))
        predicted, confidence = scores.argmax(axis=1), scores.max(axis=1)
        for row, c in enumerate(predicted):
            ranked = np.sort(confidence[predicted == c])
            is_sure = confidence[row] > ranked[int(len(ranked) * max(0, 1 - t / 10))]
            labels[ns + row] = c if is_sure else -1
    return scores
