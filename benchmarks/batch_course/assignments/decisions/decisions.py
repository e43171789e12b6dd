def joint(prior, likelihood):
    raise NotImplementedError


def evidence(prior, likelihood):
    raise NotImplementedError


def posterior(prior, likelihood):
    raise NotImplementedError


def map_rule(prior, likelihood):
    raise NotImplementedError


def bayes_error(table):
    raise NotImplementedError


def conditional_risk(beliefs, loss):
    raise NotImplementedError


def confusion_matrix(y_true, y_pred, n_classes):
    raise NotImplementedError


def accuracy(confusion):
    raise NotImplementedError


def precision(confusion):
    raise NotImplementedError


def recall(confusion):
    raise NotImplementedError
