apiVersion: v2
name: clan
description: CLAN workers, for a Kafka cluster and a Redis that you already run
version: 0.1.0
appVersion: 0.1.0
