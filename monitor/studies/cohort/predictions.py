"""A column of predictions, as each patient's chance of survival."""

PREDICTED = ("predicted_survival", "predicted", "prediction", "predicted_survival_percent")
RISK = ("predicted_risk", "risk", "predicted", "prediction")
