# Model-written bugs, made after the misconception library and meant to differ from it.
# Each is a function's body. `right` is that function as the reference has it.
confusion_metrics:
  confusion_matrix:
    - return right(y_true[1:], y_pred[1:], n_classes)
    - return right(y_true[:-1], y_pred[:-1], n_classes)
    - return right(y_true, y_true, n_classes)
    - return right(np.sort(y_true), np.sort(y_pred), n_classes)
    - return right(y_true, y_pred, n_classes + 1)
    - return right(y_true, y_pred, n_classes) + 1
    - return right(y_true, y_pred, n_classes) / max(len(y_true), 1)
    - return right(y_true - 1, y_pred - 1, n_classes)
    - return right(y_true, y_pred, n_classes)[::-1, ::-1].T
    - return np.diag(np.diag(right(y_true, y_pred, n_classes)))
    - return right(y_true, y_pred, n_classes).astype(np.int16)[:2, :2]
    - return np.bincount(y_true * n_classes + y_pred).reshape(n_classes, n_classes)
    - return np.histogram2d(y_true, y_pred, bins=n_classes)[0]
    - return np.tile(right(y_true, y_pred, n_classes).sum(axis=0), (n_classes, 1))
  accuracy:
    - return confusion[1, 1] / confusion.sum()
    - return np.trace(confusion) / confusion.size
    - return np.trace(confusion) / (confusion.sum() - np.trace(confusion))
    - return confusion.max(axis=1).sum() / confusion.sum()
    - return (confusion[0, 0] + confusion[-1, -1]) / confusion.sum()
    - return round(right(confusion), 2)
    - return np.mean(np.diag(confusion) / confusion.sum(axis=1))
  error_rate:
    - return confusion.sum() - np.trace(confusion)
    - return np.triu(confusion, 1).sum() / confusion.sum()
    - return np.trace(confusion[::-1]) / confusion.sum()
    - return 100 - 100 * accuracy(confusion)
    - return 1 - accuracy(confusion[:2, :2])
    - return (confusion.sum() - np.trace(confusion)) / np.trace(confusion)
  chance_accuracy:
    - return confusion[0].sum() / confusion.sum()
    - return confusion.sum(axis=1).min() / confusion.sum()
    - return confusion.sum(axis=1)[:2].max() / confusion.sum()
    - return np.diag(confusion).max() / confusion.sum()
    - return ((confusion.sum(axis=1) / confusion.sum()) ** 2).sum()
    - return confusion.sum(axis=0) @ confusion.sum(axis=1) / confusion.sum() ** 2
    - return confusion[confusion.sum(axis=0).argmax()].sum() / confusion.sum()
    - return confusion[:, confusion.sum(axis=1).argmax()].sum() / confusion.sum()
    - return 1 / np.count_nonzero(confusion.sum(axis=1))
  precision:
    - return confusion[positive, positive] / (confusion[:, positive].sum() + 1e-3)
    - return confusion[positive, positive] / (confusion[:, positive].sum() + 1)
    - return _share(confusion[positive, positive], np.trace(confusion))
    - return _share(confusion[1, 1], confusion[:, positive].sum())
    - return _share(confusion[positive, positive], confusion[positive, positive] + confusion[1 - positive, positive])
    - return right(confusion, positive or 1)
    - return right(confusion, -1)
    - return right(confusion, positive) or float("nan")
    - return right(confusion, positive) if confusion[:, positive].sum() else None
    - return confusion[positive, positive] / confusion[:, positive].sum() if confusion[positive].sum() else 0.0
  recall:
    - return _share(confusion[positive, positive], confusion.sum())
    - return _share(confusion[positive, positive], confusion[positive].sum() + confusion[positive, positive])
    - return 1 - right(confusion, positive)
    - return right(confusion, positive) if confusion[positive].sum() else 1.0
    - return right(confusion, 0)
    - return _share(confusion[positive, positive], confusion[positive, :2].sum())
    - return confusion[positive, positive] / confusion[positive].sum() if confusion.sum() > 1 else 0.0
    - return float(np.nan_to_num(np.diag(confusion) / confusion.sum(axis=0))[positive - 1])
  specificity:
    - return recall(confusion, 1 - positive)
    - return recall(confusion, 0)
    - return precision(confusion, 0)
    - return 1 - recall(confusion, positive)
    - return _share(np.trace(confusion) - confusion[positive, positive], confusion.sum() - confusion[positive].sum())
    - return (confusion.sum() - confusion[positive].sum() - confusion[:, positive].sum()) / confusion.sum()
    - return right(confusion, positive) if confusion.sum() > confusion[positive].sum() else 1.0
    - return right(confusion)
    - return np.mean([recall(confusion, k) for k in range(len(confusion)) if k != positive])
  f1_score:
    - return (precision(confusion, positive) * recall(confusion, positive)) ** 0.5
    - return min(precision(confusion, positive), recall(confusion, positive))
    - return 2 * precision(confusion, positive) * recall(confusion, positive)
    - p, r = precision(confusion), recall(confusion, positive); return _share(2 * p * r, p + r)
    - p, r = specificity(confusion, positive), recall(confusion, positive); return _share(2 * p * r, p + r)
    - p, r = precision(confusion, positive), recall(confusion, positive); return 2 * p * r / p + r if p else 0.0
    - return right(confusion[:2, :2], min(positive, 1))
    - return np.mean([right(confusion, k) for k in range(len(confusion))])
  balanced_accuracy:
    - return sum(recall(confusion, k) for k in range(len(confusion))) / 2
    - return (recall(confusion, 0) + recall(confusion, 1)) / 2
    - return np.mean([r for k in range(len(confusion)) if (r := recall(confusion, k))])
    - return np.mean([recall(confusion, k) for k in np.flatnonzero(confusion.sum(axis=0))])
    - return np.mean([recall(confusion, k) for k in np.flatnonzero(confusion.sum(axis=0) + confusion.sum(axis=1))])
    - return np.median([recall(confusion, k) for k in np.flatnonzero(confusion.sum(axis=1))])
    - return np.mean([precision(confusion, k) for k in np.flatnonzero(confusion.sum(axis=1))])
    - return (precision(confusion) + recall(confusion)) / 2
  positive_predictive_value:
    - return right(prevalence, specificity, sensitivity)
    - return right(1 - prevalence, sensitivity, specificity)
    - return _share(prevalence * sensitivity, prevalence * sensitivity + 1 - specificity)
    - return _share(prevalence * sensitivity, (1 - prevalence) * (1 - specificity))
    - return _share(prevalence, prevalence + (1 - prevalence) * (1 - specificity))
    - return right(prevalence, sensitivity, sensitivity)
    - return right(prevalence / 100, sensitivity, specificity)
    - return right(prevalence, sensitivity, specificity) or float("nan")
    - return round(right(prevalence, sensitivity, specificity), 4)
    - return sensitivity * specificity
map_classification:
  joint_distribution:
    - return prior[:, None] + likelihood
    - return likelihood / prior[:, None]
    - return prior[::-1, None] * likelihood
    - return prior[0] * likelihood
    - return np.resize(prior, likelihood.shape) * likelihood
    - return prior @ likelihood
    - likelihood *= prior[:, None]; return likelihood
    - return likelihood / len(prior)
  evidence:
    - return joint_distribution(prior, likelihood).max(axis=0)
    - return joint_distribution(prior, likelihood).mean(axis=0)
    - return joint_distribution(prior, likelihood)[:2].sum(axis=0)
    - return likelihood @ prior
    - return likelihood.sum(axis=0) / likelihood.sum(axis=0).max()
    - return joint_distribution(prior, likelihood).sum()
    - return likelihood[prior.argmax()]
  posterior:
    - return joint_distribution(prior, likelihood) / (evidence(prior, likelihood) + 1e-9)
    - return joint_distribution(prior, likelihood) / np.maximum(evidence(prior, likelihood), 1e-6)
    - return np.nan_to_num(likelihood / evidence(prior, likelihood), posinf=0)
    - return np.nan_to_num(joint_distribution(prior, likelihood) / likelihood.sum(axis=0))
    - return np.where(evidence(prior, likelihood) > 0, right(prior, likelihood), 1 / len(prior))
    - return np.where(evidence(prior, likelihood) > 0, right(prior, likelihood), prior[:, None])
    - return right(prior, likelihood).T
    - return right(prior**2, likelihood)
    - return np.where(evidence(prior, likelihood) > 1e-12, right(prior, likelihood), 0)
    - return likelihood / likelihood.sum(axis=0)
  map_rule:
    - return (prior[:, None] + likelihood).argmax(axis=0)
    - return (likelihood / prior[:, None]).argmax(axis=0)
    - return (prior * likelihood).argmax(axis=0)
    - return (np.log(prior)[:, None] * np.log(likelihood)).argmax(axis=0)
    - return joint_distribution(prior, likelihood).round(2).argmax(axis=0)
    - return right(prior, likelihood) + 1
    - return (posterior(prior, likelihood)[1] > 0.5).astype(int)
    - return (posterior(prior, likelihood)[1] >= 0.5).astype(int)
    - return joint_distribution(prior, likelihood).argmax()
    - return np.where(evidence(prior, likelihood) > 0, right(prior, likelihood), prior.argmax())
    - return right(prior[:-1], likelihood[:-1])
    - return (prior[:, None] ** 2 * likelihood).argmax(axis=0)
  estimate_model:
    - return right(values, labels, n_values, n_classes, 1)
    - return right(values, labels, n_values, n_classes, int(smoothing))
    - return right(values, labels, n_values, n_classes, smoothing / n_values)
    - return right(values, labels, n_values, n_classes, smoothing)[::-1]
    - return right(values, labels, values.max() + 1, labels.max() + 1, smoothing)
    - p, l = right(values, labels, n_values, n_classes, smoothing); return p, l.T
    - p, l = right(values, labels, n_values, n_classes, smoothing); return p * len(labels), l
    - p, l = right(values, labels, n_values, n_classes, smoothing); return np.full(n_classes, 1 / n_classes), l
    - p, l = right(values, labels, n_values, n_classes, smoothing); return p, np.where(l.any(axis=1)[:, None], l, 1 / n_values)
    - p, l = right(values, labels, n_values, n_classes, smoothing); return p, l * (p > 0)[:, None]
    - p, l = right(values, labels, n_values, n_classes, 0); return p, _normalised(l + smoothing, 1)
  classify_sequence:
    - return right(prior, likelihood, values[-1:])
    - return right(prior, likelihood, values[:100])
    - return right(prior, likelihood, values[1:])
    - return np.bincount(map_rule(prior, likelihood)[values], minlength=1).argmax()
    - return (prior + np.log(likelihood)[:, values].sum(axis=1)).argmax()
    - return (np.log(prior) + np.log(likelihood)[:, values].mean(axis=1)).argmax()
    - return (np.log(prior) * np.log(likelihood)[:, values].sum(axis=1)).argmax()
    - return (np.log(prior) + np.log(likelihood)[:, values].sum(axis=1)).argmin()
    - return (np.log2(prior) + np.log(likelihood)[:, values].sum(axis=1)).argmax()
    - return (np.log(prior) + np.log(np.where(likelihood > 0, likelihood, 1))[:, values].sum(axis=1)).argmax()
    - return (prior * likelihood[:, values].prod(axis=1)).astype(np.float32).argmax()
    - return right(prior[:2], likelihood[:2], values)
    - return right(prior, likelihood, values) if len(values) else 0
risk:
  zero_one_loss:
    - return np.ones((n_classes, n_classes))
    - return np.array([[0, 1], [1, 0]])
    - return np.triu(right(n_classes))
    - return np.eye(n_classes) - 1
    - return np.eye(n_classes, k=1) + np.eye(n_classes, k=-1)
    - return right(n_classes) / n_classes
  risk_of_rule:
    - return (loss[rule].T * joint).mean()
    - return (loss[rule].T * joint).sum(axis=0)
    - return (loss[rule].T * joint / joint.sum(axis=0)).sum()
    - return (loss[rule] * joint).sum()
    - return loss[rule].sum()
    - return right(rule, joint, abs(loss))
    - return right(rule, joint[:2], loss[:, :2])
    - return (loss[rule].T * joint).max(axis=0).sum()
    - return right(rule[:-1], joint[:, :-1], loss)
    - return right(rule, joint, loss.astype(int))
  conditional_risk:
    - return posterior @ loss
    - return loss @ (1 - posterior)
    - return loss @ posterior / len(posterior)
    - return (loss @ posterior).astype(int)
    - return loss.sum(axis=1)[:, None] * posterior.max(axis=0)
    - return loss[:, posterior.argmax(axis=0)]
    - return (loss @ posterior)[: len(posterior)]
    - return loss @ (posterior / posterior.sum(axis=0))
  min_risk_rule:
    - return posterior.argmin(axis=0)
    - return loss[:, posterior.argmax(axis=0)].argmin(axis=0)
    - return np.full(posterior.shape[1], loss.sum(axis=1).argmin())
    - return (loss[:, :, None] * posterior).max(axis=1).argmin(axis=0)
    - return (loss @ posterior)[: len(posterior)].argmin(axis=0)
    - return (loss @ posterior)[:2].argmin(axis=0)
    - return (loss @ posterior).round(1).argmin(axis=0)
    - return (np.maximum(loss, 0) @ posterior).argmin(axis=0)
    - return abs(loss @ posterior).argmin(axis=0)
    - return ((loss > 0) @ posterior).argmin(axis=0)
  decision_threshold:
    - return false_negative_cost / false_positive_cost
    - return 1 / (1 + false_negative_cost)
    - return 1 / (1 + false_negative_cost / false_positive_cost)
    - return min(false_positive_cost, false_negative_cost) / (false_positive_cost + false_negative_cost)
    - return max(false_positive_cost, false_negative_cost) / (false_positive_cost + false_negative_cost)
    - return min(1, false_positive_cost / false_negative_cost)
    - return false_positive_cost / false_positive_cost + false_negative_cost
bayes_error:
  error_probability:
    - return np.mean(rule != joint.argmax(axis=0))
    - return right(rule, joint) / len(rule)
    - return 1 - (joint / joint.sum(axis=0))[rule, np.arange(len(rule))].mean()
    - return 1 - joint[rule].sum()
    - return joint.sum(axis=0)[rule != joint.argmax(axis=0)].sum()
    - return joint[(rule + 1) % len(joint), np.arange(len(rule))].sum()
    - return min(right(rule, joint), 1 - right(rule, joint))
  bayes_error_rate:
    - return 1 - joint.max()
    - return 1 - joint.max(axis=0).mean()
    - return np.sort(joint, axis=0)[-2].sum()
    - return joint.min(axis=1).sum()
    - return np.minimum(joint[0], joint[1]).sum()
    - return (1 - joint.max(axis=0)).sum()
    - return joint[joint < joint.max(axis=0)].sum()
    - return majority_error_rate(joint)
  majority_error_rate:
    - return 1 - 1 / len(joint)
    - return 1 - joint[0].sum()
    - return bayes_error_rate(joint)
    - return 1 - joint[joint.max(axis=1).argmax()].sum()
    - return 1 - joint[np.bincount(joint.argmax(axis=0)).argmax()].sum()
    - return np.sort(joint.sum(axis=1))[-2]
    - return 1 - joint.mean(axis=1).max()
  gaussian_boundaries:
    - return np.array([priors @ means])
    - return np.array([means @ stds[::-1] / stds.sum()])
    - return right(priors, means, stds)[::-1]
    - return right(priors, means, stds)[:1]
    - return -right(priors, means, stds)[::-1]
    - return right(priors, means, stds**2)
    - return right(priors, means, stds[::-1])
    - return right(priors, means, np.full(2, stds.mean()))
    - return right(priors / stds, means, stds)
    - return right(priors, means, stds / 2**0.5)
    - x = right(priors, means, stds); return x[(x > means.min()) & (x < means.max())]
    - x = right(priors, means, stds); return x[x > 0]
  gaussian_bayes_error:
    - return NormalDist().cdf(-abs(means[0] - means[1]) / stds.sum())
    - return right(priors, means, np.full(2, stds.mean()))
    - return right(priors[::-1], means, stds)
    - return right(priors, means, stds) / 2
    - return right(priors, means, stds**2)
    - return right(priors, means, stds) if len(gaussian_boundaries(priors, means, stds)) else 0.0
    - return priors.min()
    - t = gaussian_boundaries(priors, means, stds)[0]; return priors[0] * (1 - NormalDist(means[0], stds[0]).cdf(t)) + priors[1] * NormalDist(means[1], stds[1]).cdf(t)
    - x = np.linspace(-10, 10, 20001)[:, None]; return (priors / stds * np.exp(-(((x - means) / stds) ** 2) / 2)).min(axis=1).sum() * 0.001 / (2 * np.pi) ** 0.5
dataset_splitting:
  find_leaks:
    - return np.flatnonzero(np.isin(test_rows[:, 0], train_rows[:, 0]))
    - return np.flatnonzero(np.isin(test_rows.sum(axis=1), train_rows.sum(axis=1)))
    - return right(np.sort(train_rows, axis=1), np.sort(test_rows, axis=1))
    - return right(train_rows.astype(int), test_rows.astype(int))
    - return right(train_rows[:, :-1], test_rows[:, :-1])
    - return right(train_rows.round(2), test_rows.round(2))
    - return right(train_rows, test_rows)[:1]
    - return right(train_rows, test_rows) + len(train_rows)
    - return test_rows[right(train_rows, test_rows)]
    - return np.setdiff1d(np.arange(len(test_rows)), right(train_rows, test_rows))
    - n = min(len(train_rows), len(test_rows)); return np.flatnonzero((train_rows[:n] == test_rows[:n]).all(axis=1))
    - return np.flatnonzero(np.isin(test_rows, train_rows).any(axis=1))
