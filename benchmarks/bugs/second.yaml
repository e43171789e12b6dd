# Model-written after the practice inputs were last changed, and never used to change them.
confusion_metrics:
  confusion_matrix:
    - return right(y_pred, y_true, n_classes)[::-1]
    - return right(y_true, y_pred, n_classes).astype(np.int8)
    - return right(y_pred, y_true, max(y_true.max(), y_pred.max()) + 1)
    - return right(y_true, y_pred, len(set(y_true)))
    - return right(y_true[y_true > 0], y_pred[y_true > 0], n_classes)
    - return right(y_true, y_pred, n_classes).ravel()
    - return right(y_true.clip(0, 1), y_pred.clip(0, 1), n_classes)
  accuracy:
    - return np.trace(confusion) // confusion.sum()
    - return np.trace(confusion) / confusion[:2, :2].sum()
    - return np.trace(confusion[:-1, :-1]) / confusion.sum()
    - return confusion.max(axis=0).sum() / confusion.sum()
  error_rate:
    - return 1 - balanced_accuracy(confusion)
    - return 2 * np.tril(confusion, -1).sum() / confusion.sum()
    - return (np.diag(confusion, 1).sum() + np.diag(confusion, -1).sum()) / confusion.sum()
    - return (confusion[0, -1] + confusion[-1, 0]) / confusion.sum()
  chance_accuracy:
    - return 1 - right(confusion)
    - return max(confusion[0].sum(), confusion.sum() - confusion[0].sum()) / confusion.sum()
    - return confusion[np.diag(confusion).argmax()].sum() / confusion.sum()
    - return confusion[confusion.max(axis=1).argmax()].sum() / confusion.sum()
  precision:
    - return confusion[1, 1] / (confusion[1, 1] + confusion[0, 1])
    - return _share(confusion[positive, positive], confusion[:, positive].sum() - confusion[positive, positive])
    - return right(confusion, positive) if confusion[positive, positive] else 1.0
    - return _share(confusion[positive, positive], confusion[:2, positive].sum())
    - return recall(confusion)
  recall:
    - return confusion[positive, positive] / confusion[positive].sum() if confusion[:, positive].sum() else 0.0
    - return right(confusion, min(positive, 1))
    - return _share(confusion[positive].max(), confusion[positive].sum())
    - return _share(confusion[-1, -1], confusion[-1].sum())
  specificity:
    - return _share(confusion[0, 0], confusion[0, 0] + confusion[:, positive].sum() - confusion[positive, positive])
    - return 1 - right(confusion.T, positive)
    - return 1 - precision(confusion, positive)
    - return right(confusion, positive) or float("nan")
  f1_score:
    - return max(precision(confusion, positive), recall(confusion, positive))
    - p, r = precision(confusion, positive), recall(confusion, positive); return 1 / (1 / p + 1 / r)
    - p, r = precision(confusion, positive), recall(confusion, positive); return 2 * p * r / (p + r + 1e-4)
    - return _share(confusion[positive, positive], confusion[positive].sum() + confusion[:, positive].sum() - confusion[positive, positive])
  balanced_accuracy:
    - return np.mean(np.diag(confusion) / confusion.sum(axis=0))
    - return np.mean([recall(confusion, k) if confusion[k].any() else 1 for k in range(len(confusion))])
    - return np.mean([recall(confusion, k) for k in range(1, len(confusion))])
    - return np.mean([f1_score(confusion, k) for k in range(len(confusion))])
  positive_predictive_value:
    - return 1 - right(prevalence, sensitivity, specificity)
    - return right(1 - prevalence, specificity, sensitivity)
    - return right(prevalence, 1, specificity) * sensitivity
    - return _share(prevalence * sensitivity, prevalence * sensitivity + prevalence * (1 - specificity))
    - return _share(prevalence * sensitivity, 1 - specificity)
map_classification:
  joint_distribution:
    - return (prior * likelihood.T).T / likelihood.shape[1]
    - return np.outer(prior, likelihood[0])
    - return (1 - prior)[:, None] * likelihood
  evidence:
    - return (1 - prior) @ likelihood
    - return (prior * likelihood).sum(axis=0)
    - return joint_distribution(prior, likelihood)[-1]
  posterior:
    - return joint_distribution(prior, likelihood) / joint_distribution(prior, likelihood).sum()
    - return np.nan_to_num(joint_distribution(prior, likelihood) / joint_distribution(prior, likelihood).max(axis=0))
    - return np.where(evidence(prior, likelihood) > 1e-6, right(prior, likelihood), 0)
    - return np.where(likelihood.all(axis=0), right(prior, likelihood), 0)
    - return right(prior, likelihood).round(3)
  map_rule:
    - return likelihood.argmax(axis=1)
    - return (likelihood / likelihood.sum(axis=0) + prior[:, None]).argmax(axis=0)
    - return (np.log(likelihood + 1e-6) + np.log(prior + 1e-6)[:, None]).argmax(axis=0)
    - return joint_distribution(prior, likelihood).argsort(axis=0)[1]
    - return np.where(evidence(prior, likelihood) > 0, right(prior, likelihood), -1)
  estimate_model:
    - return right(values, labels, n_values, n_classes, float(smoothing > 0))
    - return right(values, labels, n_values, n_classes, smoothing * n_values)
    - return right(values, labels, n_values, n_classes, smoothing or 1e-9)
    - return right(values[1:], labels[1:], n_values, n_classes, smoothing)
  classify_sequence:
    - return right(prior, likelihood, values[:1])
    - return (np.log(prior) + np.log(likelihood + 1e-3)[:, values].sum(axis=1)).argmax()
    - return (np.log(prior) + likelihood[:, values].sum(axis=1)).argmax()
    - return likelihood[:, values].prod(axis=1).argmax()
    - return posterior(prior, likelihood)[:, values].sum(axis=1).argmax()
    - return np.exp(np.log(prior) + np.log(likelihood)[:, values].sum(axis=1)).round(12).argmax()
risk:
  zero_one_loss:
    - return np.subtract.outer(np.arange(n_classes), np.arange(n_classes)) ** 2
    - return np.add.outer(np.arange(n_classes), np.arange(n_classes)) % 2
  risk_of_rule:
    - return (loss[rule].T * joint).sum() / len(joint)
    - return loss[rule, joint.argmax(axis=0)] @ joint.sum(axis=0)
    - return right(rule, joint, loss > 0)
    - return (loss[rule] @ joint.sum(axis=1)).mean()
  conditional_risk:
    - return (loss @ posterior).min(axis=0)
    - return posterior.T @ loss
    - return np.maximum(loss @ posterior, 0)
  min_risk_rule:
    - return (loss @ (1 - posterior)).argmin(axis=0)
    - return (loss.T @ posterior).argmax(axis=0)
    - return (loss @ posterior).astype(int).argmin(axis=0)
    - return (loss @ posterior)[:-1].argmin(axis=0)
  decision_threshold:
    - return false_positive_cost / (false_negative_cost + 1)
    - return abs(false_positive_cost - false_negative_cost) / (false_positive_cost + false_negative_cost)
    - return false_positive_cost / (false_positive_cost + false_negative_cost + 1e-6)
bayes_error:
  error_probability:
    - return (1 - joint[rule, np.arange(len(rule))]).sum()
    - return joint.sum(axis=0) @ (1 - joint[rule, np.arange(len(rule))])
    - return right(rule[::-1], joint)
  bayes_error_rate:
    - return joint.min()
    - return joint.min(axis=0).sum() * (len(joint) - 1)
    - return 1 - np.trace(joint)
  majority_error_rate:
    - return 1 - joint.max(axis=1).sum()
    - return joint[1:].sum() if joint[0].sum() >= 0.5 else joint[0].sum()
    - return 1 - joint.sum(axis=1).argmax()
  gaussian_boundaries:
    - return right(priors, means, stds)[-1:]
    - return right(priors, means[::-1], stds)
    - return right(priors * stds**0.5, means, stds)
    - return right(priors, means, np.ones(2))
    - return np.abs(right(priors, means, stds))
  gaussian_bayes_error:
    - return right(priors, means, np.ones(2))
    - return min(2 * right(priors, means, stds), 1)
    - return right(priors, np.sort(means), stds)
    - return right(priors, means, stds / 2**0.5)
dataset_splitting:
  find_leaks:
    - return right(train_rows.round(6), test_rows.round(6))
    - return right(train_rows.astype(np.float32), test_rows.astype(np.float32))
    - return right(train_rows[:, 1:], test_rows[:, 1:])
    - return right(train_rows, np.unique(test_rows, axis=0))
    - return right(train_rows[:1], test_rows)
    - return right(train_rows, test_rows)[::-1]
