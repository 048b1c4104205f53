# A real facility in place of the demo. The other name gives it other volumes, so no simulated data is in them.
# It trains itself, unless BUNDLES names your own, such as /bundles/flats:/bundles/watches, in BUNDLE_FOLDER.
name: clan

x-worker: &worker
  environment:
    CLAN_BUNDLES: ${BUNDLES:-}
  volumes: ["${BUNDLE_FOLDER:-bundles}:/bundles:ro"]
  depends_on:
    demo-training: {condition: service_completed_successfully, required: false}

services:
  clan: *worker
  worker: *worker
  demo-training: {profiles: [demo]}
  demo-feed: {profiles: [demo]}
