"""SOAP on minibatches, behind a first stage of learned polylines."""
