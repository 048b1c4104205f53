# Your own bundles in place of the demo. The other name gives it other volumes, so no simulated data is in them.
name: clan

x-worker: &worker
  environment:
    CLAN_BUNDLES: ${BUNDLES:?name the bundles, such as /bundles/flats:/bundles/watches}
  volumes: ["${BUNDLE_FOLDER:?name the folder that holds the bundles}:/bundles:ro"]
  depends_on:
    demo-training: {condition: service_completed_successfully, required: false}

services:
  clan: *worker
  worker: *worker
  demo-training: {profiles: [demo]}
  demo-feed: {profiles: [demo]}
