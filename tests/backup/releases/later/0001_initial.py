from importlib import import_module

Migration = import_module("tests.backup.releases.earlier.0001_initial").Migration
