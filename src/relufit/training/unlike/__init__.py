"""The error on rows unlike the training rows: later, of new subjects, beyond or between them."""
