"""Certifiers: functions of an unlabeled sample whose mean bounds a learner's error."""
