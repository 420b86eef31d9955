"""Renders a source of an Application, as Argo CD's repository server does."""
