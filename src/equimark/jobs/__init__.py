"""The jobs that users ask for, each built from the layers below."""
