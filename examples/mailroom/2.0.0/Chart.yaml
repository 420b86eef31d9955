apiVersion: v2
name: mailroom
version: 2.0.0
appVersion: "2.0.0"
