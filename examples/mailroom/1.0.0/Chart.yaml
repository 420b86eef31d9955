apiVersion: v2
name: mailroom
version: 1.0.0
appVersion: "1.0.0"
